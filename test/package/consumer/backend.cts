// A CommonJS backend. Compiled, this import is require('ynuo/client').
import { createClient, type TaskResult, YnuoError } from 'ynuo/client';

async function refund(orderId: string): Promise<TaskResult> {
  const ynuo = await createClient();
  try {
    // @ts-expect-error: the types are Ynuo's own, not `any`.
    const refusal = await ynuo.start({ goal: 7 }).catch((error: unknown) => error);
    if (!(refusal instanceof YnuoError)) throw new Error('A bad request did not give a YnuoError.');
    const task = await ynuo.start({ plan: { steps: [{ id: 'refund', tool: 'refund_order', args: { orderId } }] } });
    return await task.result();
  } finally {
    await ynuo.close();
  }
}

void refund('1042').then((result) => console.log(JSON.stringify(result)));
