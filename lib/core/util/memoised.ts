/** For a pure function of an object that never changes. The answer is kept for as long as the object lives. */
export function memoised<Work extends (key: never) => unknown>(work: Work): Work {
  const answers = new WeakMap<object, unknown>();
  return ((key: never) => {
    let answer = answers.get(key);
    if (answer === undefined) {
      answer = work(key);
      answers.set(key, answer);
    }
    return answer;
  }) as Work;
}
