// Runs generated programs on Node and on Ynuo, and compares their writes.
import { Command } from 'commander';
import { compareProgram } from './compare.mjs';

const flags = new Command('npm run bench:programs --')
  .option('--seed <seed>', 'of the whole run', '1')
  .option('--count <count>', 'programs', Number, 10_000)
  .option('--only <seed>', 'shows one program, such as 1:17, with its plan and both outcomes')
  .parse()
  .opts();
process.env.TZ = 'UTC';

if (flags.only) {
  const { source, ...outcome } = await compareProgram(flags.only);
  console.log(source);
  for (const step of outcome.ynuo.plan?.steps ?? []) console.log(JSON.stringify(step));
  console.log(JSON.stringify({ ...outcome, ynuo: { ...outcome.ynuo, plan: undefined } }));
} else {
  const [verdicts, causes, differing] = [{}, {}, []];
  let [writes, groups] = [0, 0];
  for (let at = 0; at < flags.count; at += 1) {
    const seed = `${flags.seed}:${at}`;
    const { verdict, ynuo, source } = await compareProgram(seed).catch((error) => ({
      verdict: 'differs',
      ynuo: { writes: [] },
      source: error.stack,
    }));
    verdicts[verdict] = (verdicts[verdict] ?? 0) + 1;
    writes += ynuo.writes.length;
    groups += Number(ynuo.plan?.steps.some((step) => step.steps) ?? false);
    const cause = ynuo.refused
      ?.replace(/^In `.*`: /s, '')
      .replace(/"[^"]*"/g, '"…"')
      .slice(0, 70);
    if (cause) causes[cause] = (causes[cause] ?? 0) + 1;
    if (verdict === 'differs') differing.push({ seed, length: source.length });
  }
  console.table(verdicts);
  console.table(
    Object.fromEntries(
      Object.entries(causes)
        .sort(([, a], [, b]) => b - a)
        .slice(0, 20),
    ),
  );
  console.log(`Ynuo made ${writes} writes, and ${groups} plans had a group.`);
  const shortest = differing.sort((a, b) => a.length - b.length).slice(0, 10);
  if (shortest.length > 0)
    console.log(`The shortest that differ, for --only: ${shortest.map(({ seed }) => seed).join(' ')}`);
  process.exitCode = differing.length > 0 ? 1 : 0;
}
