export async function tellCustomer(message: string): Promise<string> {
  console.log(`To the customer: ${message}`);
  return message;
}
