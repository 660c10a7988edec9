import { z } from 'zod';
import { date, decimal, flag, int, number, read, rows, text, time, write } from '../jobs-schema.mjs';

const employee = {
  id: text,
  name: text,
  department: text,
  managerId: text.nullable(),
  hourlyRate: decimal,
  hiredOn: date,
  leavesOn: date.optional(),
};

const tools = [
  read('listEmployees', 'Lists current employees.', { department: text.optional() }, { employees: rows(employee) }),
  read(
    'getEmployee',
    'Gets an employee with leave and advances.',
    { employeeId: text },
    { ...employee, leaveHours: number, advances: rows({ id: text, givenOn: date, outstanding: decimal }) },
  ),
  read(
    'listTimesheets',
    'Lists the timesheets of the week starting on a Monday.',
    { weekOf: date },
    {
      timesheets: rows({
        id: text,
        employeeId: text,
        approved: flag,
        shifts: rows({ start: time, end: time, breakMinutes: int, project: text.nullable() }),
      }),
    },
  ),
  read(
    'listExpenses',
    'Lists unpaid expense claims.',
    { employeeId: text.optional() },
    {
      claims: rows({
        id: text,
        employeeId: text,
        category: z.enum(['meals', 'travel', 'equipment']),
        amount: decimal,
        spentOn: date,
        receiptUrl: text.nullable(),
      }),
    },
  ),
  write(
    'addPayItem',
    'Adds a line to the next payslip. Amounts are positive, in dollars.',
    {
      employeeId: text,
      kind: z.enum(['bonus', 'overtime', 'allowance', 'reimbursement', 'deduction']),
      amount: decimal,
      memo: text.optional(),
    },
    { itemId: text, payDate: date },
  ),
  write(
    'setRate',
    'Changes an hourly rate.',
    { employeeId: text, hourlyRate: decimal, effectiveOn: date },
    { previousRate: decimal },
  ),
  write('approveTimesheet', 'Approves a timesheet.', { timesheetId: text }, { paidHours: number }),
  write('notifyEmployee', 'Sends an employee a notice.', { employeeId: text, message: text }, { noticeId: text }),
];

const jobs = [
  'Add a $750 referral bonus to the next payslip of E-104.',
  'Raise everyone in Warehouse by 3.5% from 2026-04-01, rounded to the cent, and tell each their old and new rate.',
  'The minimum wage becomes $17.25 on 2027-01-01. Lift everyone below it, and tell me the added weekly cost at 40 hours each.',
  "For the week of 2026-03-02, add overtime at 1.5 times the hourly rate for hours over 40 on approved timesheets. Breaks don't count as work.",
  'Approve the open timesheets for the week of 2026-03-09 in which every shift has a project and none runs longer than 12 hours.',
  'Remind everyone who has no timesheet for the week of 2026-03-16 to hand one in.',
  'Send each manager one notice naming their people with unapproved timesheets for the week of 2026-03-23.',
  'Share a $10,000 bonus equally across Support. Hand out leftover cents one each, starting with the longest serving.',
  'Reimburse the claims that have receipts, as one pay item per employee with the claim IDs in the memo.',
  'Reimburse the meal claims of E-220, up to $60 for each day on which they were spent.',
  'Recover up to $400 from E-318 against their advances, oldest first. Make one deduction per advance, with its ID in the memo.',
  'If E-412 has a leaving date, pay out their unused leave at their hourly rate as an allowance and tell them the amount and pay date.',
  'Everyone whose 5th, 10th or 15th work anniversary falls in June 2026 gets a bonus of $100 per year of service.',
  'How many hours went to each project in the week of 2026-04-06, net of breaks? Count shifts with no project as overhead.',
  'Give each person hired in September 2026 their share of the $150 monthly transport allowance, by calendar days from the hire date to the 30th inclusive.',
  'Add $35 for each shift in the week of 2026-04-13 that began on a weekend or at 22:00 UTC or later. Use one allowance per employee.',
  'Set the rate of E-509 to the median of the others in their department from 2026-05-01, but only if that is a raise.',
  'Give me the headcount and the lowest, average and highest hourly rate of each department.',
  "Reimburse equipment claims from a $3,000 budget, oldest first. Pay the claim that exhausts it in part, and send one notice to each employee who wasn't paid in full.",
  "E-127 has a claim over $1,000 if I remember right. If so, send the details of the largest one to their manager's manager, or to their own manager if there is nobody higher.",
];

export const payroll = { name: 'payroll', tools, jobs };
