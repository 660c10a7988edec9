import { expect, test } from 'vitest';
import { rankNotes } from '../../../src/agent/memory/search-notes.js';
import { hasData, readJsonLines } from '../../support/shared-data.js';

test.skipIf(!hasData('memory-recall'))('words alone recall the evidence for most questions of the recall data', () => {
  const notes = readJsonLines('memory-recall', 'memories.jsonl');
  const questions = readJsonLines('memory-recall', 'questions.jsonl');
  const hits = questions.filter(({ question, evidence }) =>
    rankNotes(question, notes)
      .slice(0, 5)
      .some(({ item }) => evidence.includes(item.id)),
  );
  expect(hits.length / questions.length).toBeGreaterThanOrEqual(0.85);
});
