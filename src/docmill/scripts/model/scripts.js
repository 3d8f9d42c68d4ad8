// The task's list of scripts.
(({ call, load, make, kinds, task, thisScript, RuntimeException }) => {
  const entries = { [thisScript._address[0]]: thisScript };
  const scriptOf = number => entries[number] ??= make("script", null, [number]);
  kinds.script.getTask = () => task;
  Object.assign(kinds.scripts, {
    getTask: () => task,
    add: (...index) => scriptOf(call("scripts.add", index)),
    get(index) {
      const all = this._items();
      return all[index] ?? load("streams").throwOutOfBounds(all, index);
    },
    _items: () => call("scripts.list").map(scriptOf),
  });

  // Scripts share no objects, so another script gets a copy of `thisScriptObject`.
  const copyOf = value => JSON.stringify(value ?? null, (_, member) => {
    if (typeof member !== "function") return member;
    throw new RuntimeException("thisScriptObject holds a function. Make it the function's source, and eval that.");
  });
  return { copyOf };
});
