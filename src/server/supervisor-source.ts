/** The supervisor as one script. The build writes it here, so that a bundler takes it along with the client. */
export const supervisorSource: string = '';
