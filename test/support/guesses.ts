/** Marks the rows of the runners that there are now, as if each had been launched on a guess. */
export function markGuessed(story) {
  story.ledger.replaceAll(
    story.ledger.items().map((item) => (item.sk.startsWith("runner#") ? { ...item, guessed: true } : item)),
  );
}
