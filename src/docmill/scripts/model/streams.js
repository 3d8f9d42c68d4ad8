// Java's streams, optionals, iterators and ArrayList.
(({ make, kinds, List, RuntimeException }) => {
  const stream = items => make("stream", items);
  const arrayListMethods = { __proto__: List.prototype, add(item) { return this.push(item) > 0; } };
  const arrayList = items => Object.setPrototypeOf(Array.from(items ?? []), arrayListMethods);

  Object.assign(kinds.stream, {
    filter(test) { return stream(this._owner.filter(item => test(item))); },
    map(convert) { return stream(this._owner.map(item => convert(item))); },
    flatMap(convert) { return stream(this._owner.flatMap(item => convert(item)._owner)); },
    distinct() { return stream([...new Set(this._owner)]); },
    limit(count) { return stream(this._owner.slice(0, count)); },
    skip(count) { return stream(this._owner.slice(count)); },
    allMatch(test) { return this._owner.every(item => test(item)); },
    noneMatch(test) { return !this.anyMatch(test); },
    findAny() { return this.findFirst(); },
    count() { return this._owner.length; },
    toArray() { return [...this._owner]; },
    toList() { return arrayList(this._owner); },
    collect(collector) { return collector(this._owner); },
  });

  Object.assign(kinds.optional, {
    isPresent() { return this._owner !== null; },
    isEmpty() { return this._owner === null; },
    get() { return this.orElseThrow(); },
    orElse(other) { return this._owner ?? other; },
    orElseGet(supply) { return this._owner ?? supply(); },
    ifPresent(action) { if (this.isPresent()) action(this._owner); },
    map(convert) { return this.isPresent() ? make("optional", convert(this._owner) ?? null) : this; },
  });

  return {
    arrayList,
    iterator(items) {
      const copy = arrayList(items);
      let position = 0;
      return { hasNext: () => position < copy.length, next: () => copy.get(position++) };
    },
    throwEmpty(supplyError) { throw supplyError ? supplyError() : new RuntimeException("No value present"); },
    throwOutOfBounds(items, index) { throw new RuntimeException(`Index ${index} out of bounds for length ${items.length}`); },
  };
});
