// Bytes pass to and from Python in base64. In a script they are signed, as in Java.
(() => {
  const decode = base64 => Array.from(atob(base64), character => character.charCodeAt(0) << 24 >> 24);

  function encode(value) {
    const items = Array.isArray(value) || ArrayBuffer.isView(value) ? Array.from(value) : [NaN];
    if (!items.every(item => Number.isInteger(item) && item >= -128 && item <= 255)) {
      throw new TypeError("A field's value is text, a number or an array of bytes.");
    }
    return { data: btoa(items.map(item => String.fromCharCode(item & 255)).join("")), encoding: "base64" };
  }

  // Prepare a field's value that is not a string. Python refuses what is left as it is.
  function convert(value) {
    if (typeof value === "number" || typeof value === "bigint" || value instanceof String) return String(value);
    return typeof value === "object" && value ? encode(value) : value;
  }

  function inputStream(base64) {
    const all = decode(base64);
    let position = 0;
    return {
      available: () => all.length - position,
      read: () => position < all.length ? all[position++] & 255 : -1,
      readAllBytes() {
        const rest = all.slice(position);
        position = all.length;
        return rest;
      },
      close() {},
    };
  }

  return { decode, encode, convert, inputStream };
});
