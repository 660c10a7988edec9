import { z } from 'zod';
import { flag, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const priority = z.enum(['low', 'normal', 'high', 'urgent']);
const ticket = {
  id: text,
  subject: text,
  requester: text.describe('Email address'),
  status: z.enum(['open', 'waiting', 'solved']),
  priority,
  assigneeId: text.nullable(),
  tags: z.array(text),
  createdAt: time,
  updatedAt: time,
  rating: int.min(1).max(5).optional(),
};

const tools = [
  read(
    'listTickets',
    'Lists tickets.',
    { status: ticket.status.optional(), tag: text.optional(), assigneeId: text.optional() },
    { tickets: rows(ticket) },
  ),
  read(
    'getTicket',
    'Gets a ticket with its comments, oldest first.',
    { ticketId: text },
    { ...ticket, comments: rows({ from: z.enum(['customer', 'staff']), body: text, at: time }) },
  ),
  read(
    'listStaff',
    'Lists the support staff.',
    {},
    { staff: rows({ id: text, name: text, online: flag, skills: z.array(text), openTickets: int, capacity: int }) },
  ),
  read(
    'getTargets',
    'Gives the hours allowed to solve a ticket, by priority.',
    {},
    { hours: z.record(priority, number) },
  ),
  read(
    'searchArticles',
    'Searches the help center.',
    { query: text },
    { hits: rows({ title: text, url: text, score: number }) },
  ),
  write(
    'updateTicket',
    'Changes the given fields. Tags replace the existing ones.',
    {
      ticketId: text,
      status: ticket.status.optional(),
      priority: priority.optional(),
      assigneeId: text.nullable().optional(),
      tags: z.array(text).optional(),
    },
    { updatedAt: time },
  ),
  write(
    'addComment',
    'Adds a public reply or an internal note.',
    { ticketId: text, body: text, internal: flag },
    { commentId: text },
  ),
  write('messageStaff', 'Messages a staff member.', { staffId: text, message: text }, { delivered: flag }),
];

const jobs = [
  'Mark ticket T-6001 as urgent and assign it to A-7.',
  'Add the tag billing to T-6120, keeping its other tags and not adding it twice.',
  'Give T-6233 to the online person with the skill payments who has the fewest open tickets, and let them know.',
  'Deal the unassigned open tickets out to the online staff in turn, oldest ticket first.',
  'A-3 is off sick. Hand each of their open tickets to whichever other online person has the most spare capacity at that point, and unassign the rest once everyone is full.',
  'It is now 2026-03-12T09:00:00Z. Raise each open ticket that is past its target by one priority level, and add an internal note with the whole hours it is overdue.',
  'Solve the waiting tickets that have had no update in the seven days before 2026-04-20T00:00:00Z, after a public reply saying they can write back any time.',
  'Search the help center for the subject of T-6340. If the best hit scores at least 0.8, reply with its link and set the ticket to waiting; otherwise assign it to A-1.',
  'Where one requester has several open tickets with the same subject, ignoring case and surrounding spaces, keep the oldest. Solve the others with a note pointing to it.',
  "The login outage is over. Solve all unsolved tickets tagged login-outage, but send the all-clear reply only on each requester's newest one.",
  'What is the average rating of solved tickets for each staff member, by name? Leave out anyone with fewer than five ratings.',
  'Reopen the waiting tickets in which the customer wrote the last comment.',
  'Send everyone on staff who has open tickets a numbered list of them, most urgent first, with subjects cut to 40 characters.',
  "Message A-1 the five most common tags on open tickets, with each one's count and share of those tickets as a whole percentage.",
  'How many minutes did the first staff reply take on average for solved tickets tagged vip, and which ticket waited longest?',
  'Set priority high on all low or normal open tickets from addresses at bigclient.example.',
  'Rename the tag shiping to shipping on every ticket that has it.',
  "Look for order numbers such as ORD-12345 in the customer's comments on T-6477. List the distinct ones in an internal note, or ask the customer for one if there are none.",
  'For each unassigned urgent open ticket, assign the first online person with a skill matching one of its tags. Tell A-1 in one message about any that found nobody.',
  "If more than 20 open tickets were created after 2026-05-05T14:00:00Z, alert everyone online with the count. If their message isn't delivered, tell me their names.",
];

export const support = { name: 'support', tools, jobs };
