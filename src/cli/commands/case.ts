export default async function writeCase(): Promise<void> {}
