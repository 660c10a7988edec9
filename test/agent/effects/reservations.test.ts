import { reservationTests } from './reservations.suite.js';

reservationTests();
