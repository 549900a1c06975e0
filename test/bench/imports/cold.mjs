// Prints how long it takes to import these files, in a process that has loaded nothing else.
const startedAt = performance.now();
const [entry, ...late] = process.argv.slice(2);
const exported = await import(entry);
for (const file of late) await import(file);
const took = performance.now() - startedAt;
if (!Object.values(exported).some((each) => typeof each === "function"))
  throw new Error(`${entry} exports no handler`);
console.log(took);
