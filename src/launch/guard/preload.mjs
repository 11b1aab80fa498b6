// What `node --import` runs, as a data: URL: `data:text/javascript,THIS FILE#find.cjs#TICKET`.
//
// Node decodes this part byte by byte, and past some 700 bytes that wakes V8's optimising compiler,
// which costs more than all the rest of the guard. So it only runs the script in the fragment.
//
// guard.rs drops comment lines and joins the rest, so each statement ends in a semicolon.

const builtin = process.getBuiltinModule ?? (await import("node:module")).createRequire("/");
const found = { url: import.meta.url, exports: undefined };
builtin("node:vm").compileFunction(decodeURIComponent(found.url.split("#")[1]), ["require", "module"])(builtin, found);

// Node looks for this export when it loads the guard on its hooks thread.
export const resolve = found.exports;
