(() => {
  const { parse, stringify } = JSON;
  const frozen = (json) => parse(json, (_, value) => Object.freeze(value));
  const runStatements = globalThis.eval;
  delete Math.random;

  // An expression is tried first, since as a statement `{a: 1}` would be a block.
  function compile(source) {
    try {
      return new Function(`"use strict"; return (${source}\n)`);
    } catch {
      try {
        runStatements(`"use strict"; throw 0; ${source}`);
      } catch (fault) {
        if (fault !== 0) throw fault;
      }
      return () => runStatements(`"use strict"; ${source}`);
    }
  }

  function check(source) {
    try {
      compile(source);
      return null;
    } catch (fault) {
      return String(fault);
    }
  }

  // JSON would turn these into null without a word.
  function exactly(_, value) {
    const isLost = typeof value === "number" ? !Number.isFinite(value) : value instanceof Map || value instanceof Set;
    if (isLost) throw new TypeError(`its value holds ${value}, which JSON cannot`);
    return value;
  }

  // A name that could never have a value is a slip, which `undefined` would hide.
  function strictly(object, path, mayBeAbsent, remedy) {
    const isKnown = (name) => name in object || name === "toJSON" || mayBeAbsent.includes(name);
    return new Proxy(object, {
      get(_, name) {
        if (typeof name !== "string" || isKnown(name)) return object[name];
        throw new ReferenceError(`\`${path}\` has no \`${name}\`; ${remedy}`);
      },
    });
  }

  function evaluate(source, globals, nodes, read) {
    // An output takes heap only if it is used.
    const outputs = Object.create(null);
    for (const node of nodes) {
      let output;
      Object.defineProperty(outputs, node, { enumerable: true, get: () => (output ??= frozen(read(node))) });
    }
    const { inputs, ctx, branches, declared } = frozen(globals);
    const run = { outputs: strictly(Object.freeze(outputs), "run.outputs", declared.nodes, "add an edge from that node") };
    const scope = {
      inputs: strictly(inputs, "inputs", declared.inputs, "the workflow declares no such input"),
      ctx: strictly(ctx, "ctx", [], "`context` has no such key"),
      branches,
      run: Object.freeze(run),
    };
    for (const [name, value] of Object.entries(scope)) {
      if (value !== null) Object.defineProperty(globalThis, name, { value });
    }
    try {
      const value = compile(source)();
      const json = stringify(typeof value === "function" && scope.branches ? value(scope.branches) : value, exactly);
      if (json === undefined) throw new TypeError("its value is undefined");
      return json;
    } catch (fault) {
      // With no heap left, there is no room for an error either.
      throw new Error(String(fault ?? "out of memory").slice(0, 1000));
    }
  }

  return { check, evaluate };
})();
