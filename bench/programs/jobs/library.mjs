import { z } from 'zod';
import { date, decimal, flag, int, read, rows, text, time, write } from '../jobs-schema.mjs';

const loan = { id: text, memberId: text, titleId: text, dueOn: date, renewals: int };

const tools = [
  read(
    'getMember',
    'Gets a member with unpaid fines, in dollars.',
    { memberId: text },
    {
      name: text,
      bornOn: date,
      guardianId: text.nullable(),
      homeBranch: text,
      expiresOn: date,
      fines: rows({ id: text, amount: decimal, chargedOn: date }),
    },
  ),
  read(
    'listLoans',
    'Lists the loans that are still out.',
    { memberId: text.optional(), dueBefore: date.optional() },
    { loans: rows(loan) },
  ),
  read(
    'getTitles',
    'Gets titles keyed by ID, leaving out unknown IDs.',
    { titleIds: z.array(text) },
    {
      titles: z.record(
        text,
        z.object({
          name: text,
          author: text,
          price: decimal.nullable(),
          minimumAge: int.optional(),
          copies: rows({ barcode: text, branch: text, onShelf: flag }),
          holds: rows({ memberId: text, placedAt: time }),
        }),
      ),
    },
  ),
  write('checkOut', 'Lends a copy.', { memberId: text, barcode: text, dueOn: date }, { loanId: text }),
  write(
    'renewLoan',
    'Asks to move a due date. It can be refused.',
    { loanId: text, dueOn: date },
    { renewed: flag, reason: text.optional() },
  ),
  write('placeHold', 'Puts a member in the queue for a title.', { memberId: text, titleId: text }, { position: int }),
  write(
    'chargeFine',
    'Adds a fine.',
    { memberId: text, amount: decimal, reason: text },
    { fineId: text, totalOwed: decimal },
  ),
  write(
    'settleFine',
    'Records a payment or a waiver of all or part of a fine.',
    { fineId: text, amount: decimal, how: z.enum(['paid', 'waived']) },
    { remaining: decimal },
  ),
  write(
    'sendNotice',
    'Sends a member a notice.',
    { memberId: text, message: text },
    { channel: z.enum(['email', 'sms', 'post']) },
  ),
];

const jobs = [
  'Place a hold on title TI-404 for member M-12 and send them their position in the queue.',
  'Renew all loans of M-230 for 21 days past their current due dates, except those already renewed twice or with holds on the title. Send one notice saying which were renewed and which were not.',
  'Fine every loan overdue on 2026-03-31 at 25 cents a day after three days of grace, up to $10 per loan.',
  'M-318 paid $14.00 at the desk. Apply it to their fines, oldest first, and tell me if any change is due.',
  'Send each member with loans due before 2026-04-10 one reminder listing the book names and due dates.',
  'Lend M-77 a copy of TI-152 from their home branch until 2026-05-22. If none is on the shelf there, place a hold instead.',
  'M-501 lost their copy of TI-88. Charge its price, or $25 if we have none on file, plus a $4.50 processing fee.',
  "Waive the fines of M-64 that date from before 2025, and half of each later one, rounding in the member's favor.",
  'We are closed from 2026-12-24 through 2027-01-01. Move every loan due in that time to 2027-01-04 and tell me how many were refused.',
  'Today is 2026-06-08. Lend any shelved copy of TI-930 to M-145 for two weeks, unless their card has expired, they owe more than $15 or they are too young for it; in that case tell me why not.',
  'Lend the shelved copies of TI-275 until 2026-07-20 to the members who hold it, in the order they asked, until copies or holds run out.',
  'Which titles now on loan have more than three holds per copy, and how many more copies would bring each down to three?',
  'Send a notice about each loan due before 2026-02-01 to the borrower, or to their guardian if they have one and are under 16 on that date.',
  'The book club, M-21, M-34, M-55 and M-89, is reading TI-610. Place a hold for each who neither has it on loan nor is in the queue already.',
  'M-402 would like TI-11, TI-12 or TI-13, in that order. Lend the first with a copy on the shelf until 2026-09-14, or else place a hold on the one with the shortest queue.',
  "Count the loans due before 2026-08-01 by the borrower's home branch.",
  'Members M-7, M-8 and M-9 damaged a study room together. Split the $100 repair between them as fines that add up exactly, and tell each what they now owe in all.',
  'If anyone is waiting for TI-733, ask the borrower with the earliest due date to bring it back, and tell the first person in the queue that date.',
  'Among members with books out, find those whose card expires before one of their loans is due. Tell each once how many days their card has left as of 2026-10-05, or that it has already expired.',
  'Our sponsor gave $200 to clear fines for M-101, M-102, M-103 and M-104. Record as many of their fines as possible as paid in full, smallest first, and tell me what is left of the gift.',
];

export const library = { name: 'library', tools, jobs };
