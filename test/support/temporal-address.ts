import { inject } from 'vitest';

/** The address of the test file's own server, if it has one, and otherwise of the one that the suite shares. */
export const temporalAddress = () => process.env.TEST_TEMPORAL_ADDRESS ?? inject('temporalAddress');
