import { z } from 'zod';
import { date, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const roomType = z.enum(['single', 'double', 'suite']);
const booking = {
  id: text,
  guestId: text,
  roomId: text,
  roomType,
  checkIn: date,
  checkOut: date,
  people: int,
  total: number,
  paid: number,
  groupCode: text.optional(),
};

const tools = [
  read(
    'findRooms',
    'Finds hotel rooms free for a whole stay. Prices are in pounds.',
    { checkIn: date, checkOut: date, type: roomType.optional() },
    {
      rooms: rows({
        id: text,
        type: roomType,
        sleeps: int,
        floor: int,
        features: z.array(text),
        nights: rows({ on: date, price: number }),
      }),
    },
  ),
  read(
    'listBookings',
    'Lists live bookings.',
    { arrivingOn: date.optional(), guestId: text.optional(), groupCode: text.optional() },
    { bookings: rows(booking) },
  ),
  read(
    'getBooking',
    'Gets a booking and its extras, which are not part of its total.',
    { bookingId: text },
    { ...booking, extras: rows({ label: text, amount: number, postedAt: time }) },
  ),
  read(
    'getGuest',
    'Gets a guest.',
    { guestId: text },
    {
      name: text,
      phone: text.nullable(),
      language: z.enum(['en', 'fr', 'de']),
      pastStays: int,
      allergies: z.array(text).optional(),
    },
  ),
  write(
    'bookRoom',
    'Books a room.',
    { guestId: text, roomId: text, checkIn: date, checkOut: date, people: int },
    { bookingId: text, total: number },
  ),
  write(
    'changeBooking',
    'Changes the room or the departure date.',
    { bookingId: text, roomId: text.optional(), checkOut: date.optional() },
    { total: number },
  ),
  write(
    'cancelBooking',
    'Cancels a booking and refunds the given amount.',
    { bookingId: text, refund: number.nonnegative() },
    { cancellationCode: text },
  ),
  write(
    'chargeCard',
    'Charges the card on a booking.',
    { bookingId: text, amount: number.positive() },
    { status: z.enum(['paid', 'declined']), receiptId: text.nullable() },
  ),
  write('messageGuest', 'Writes to a guest.', { guestId: text, message: text }, { sentAt: time }),
];

const jobs = [
  'Cancel booking B-1190 with no refund.',
  'Book guest G-45 the double room that is cheapest over the whole stay, for two people from 2026-06-12 to 2026-06-15, and send them the booking ID and total.',
  'Extend B-2204 by two nights if its room is free then. If not, send the guest our regrets.',
  'Today is 2026-05-20 and the guest on B-3051 is cancelling. Refund all they paid if arrival is 14 or more days away, half if 3 to 13 days, and otherwise nothing.',
  'Charge the unpaid balance of every booking arriving on 2026-07-01, and message the guests whose card is declined.',
  'Guest G-72 wants three nights in a suite for two, starting on 2026-08-07, 2026-08-14 or 2026-08-21 in that order of preference. Book the first that is available.',
  "Book rooms under guest G-300 for a party of 17 from 2026-09-04 to 2026-09-06, filling the largest rooms first. Book nothing if they can't all fit.",
  "Settle B-4410 by charging what's unpaid plus the extras, with 12.5% service on the extras only. If it goes through, send the guest an itemized bill.",
  'Greet each guest arriving on 2026-10-02 by name in their own language, only once even if they hold several rooms.',
  'Room 214 has a leak. Move whoever arrives in it on 2026-04-09 to a free room of the same type on the nearest floor, and let them know.',
  'Make sure each booking in group WED-26 has paid a deposit of 30% of its total, rounded up to a whole pound. Charge whatever is missing.',
  'What is the average price per room night for arrivals on 2026-12-24, by room type?',
  "Of the guests arriving on 2026-11-06 who aren't in a suite, move the one with the most past stays into a free suite, if there is one.",
  'Split a £1,850 dinner bill over the bookings in group CONF-9 according to their number of people, and charge each card. Put any odd pennies on the first booking.',
  'Give me a kitchen sheet for arrivals on 2026-05-15: each allergy, with the names and rooms of the guests who have it.',
  'Guest G-118 may have booked twice. Where bookings have the same dates and room type, keep the one with the most paid and cancel the others with a full refund.',
  'Book a room with both step-free access and a bath for guest G-9, alone, from 2026-03-03 to 2026-03-07. No night may cost more than £140, and take the lowest floor possible.',
  'Guest G-260 needs a single for one night every Tuesday for six weeks from 2026-01-06. Book what is available and send one message with the booked and the missed dates.',
  'Charge the city tax on arrivals of 2026-06-20 at £2.40 per person per night, for at most seven nights.',
  'Ask guests arriving from 2026-02-09 through 2026-02-13 for a phone number if we have none, with no more than one message each.',
];

export const bookings = { name: 'bookings', tools, jobs };
