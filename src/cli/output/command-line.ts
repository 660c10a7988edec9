let configFile: string | undefined;

/** Sets the `--config` that suggested commands carry, to match the user's own command. */
export function setConfigForHints(file: string | undefined): void {
  configFile = file;
}

function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** A command that is safe to paste into a shell, whatever its words hold. */
export function commandLine(name: string, ...words: string[]): string {
  const config = configFile === undefined ? [] : ['--config', configFile];
  return ['ynuo', name, ...config, ...words].map(shellWord).join(' ');
}
