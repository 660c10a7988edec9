let configFile: string | undefined;

/** Makes the commands that are suggested from now on name this config, as the user's own command did. */
export function suggestConfig(file: string | undefined): void {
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
