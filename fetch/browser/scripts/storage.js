// Reads what an origin keeps in the browser, and gives it to another page. A sandboxed
// document has no storage, and throws an error when it is asked for it.

// A database cannot be opened while the page waits to delete it, which may be for ever.
const DATABASES_MS = 30000;

// readStorage returns a trawl.Storage. The browser's own quota bounds each of the two areas,
// at about five million characters, and room bounds the databases.
async function readStorage(room) {
  if (origin == "null") return {};
  const read = area => Object.fromEntries(Array.from({length: area.length}, (_, i) => area.key(i))
    .map(key => [key.toWellFormed(), area.getItem(key).toWellFormed()]));
  const storage = {local: read(localStorage), session: read(sessionStorage), databases: {}};
  const timeUp = new Promise(resolve => setTimeout(resolve, DATABASES_MS));
  for (const {name} of await indexedDB.databases()) {
    try {
      const text = await Promise.race([readDatabase(name), timeUp]);
      if (!text) throw new Error("is in use");
      if (text.length > room) throw new Error("is over the limit on a body's size");
      room -= text.length;
      storage.databases[name] = text;
    } catch (error) {
      storage.omitted = `the IndexedDB database ${JSON.stringify(name)}, which ${error.name == "Error" ? error.message : "cannot be read"}`;
    }
  }
  return storage;
}

function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function readDatabase(name) {
  const database = await resultOf(indexedDB.open(name));
  const stores = [], blobs = [];
  try {
    for (const name of database.objectStoreNames) {
      const store = database.transaction(name).objectStore(name);
      const indexes = [...store.indexNames].map(name => store.index(name))
        .map(({name, keyPath, unique, multiEntry}) => ({name, keyPath, unique, multiEntry}));
      const records = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
      stores.push({name, keyPath: store.keyPath, autoIncrement: store.autoIncrement, indexes, records: encode(records, blobs)});
    }
  } finally {
    database.close();
  }
  for (const fill of blobs) await fill();
  return JSON.stringify({version: database.version, stores});
}

// encode returns a value that JSON can hold: a plain one as it is, and any other as its type
// and content. It adds a function to blobs for each content that takes time to read.
function encode(value, blobs) {
  if (value === null || typeof value == "string" || typeof value == "boolean" || Number.isFinite(value)) return value;
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  const each = values => Array.from(values, v => encode(v, blobs));
  const toText = bytes => Array.from(bytes, byte => String.fromCharCode(byte)).join("");
  if (ArrayBuffer.isView(value)) return [type, toText(new Uint8Array(value.buffer, value.byteOffset, value.byteLength))];
  switch (type) {
    case "Undefined": case "Number": case "BigInt": return [type, String(value)];
    case "Date": return [type, value.getTime()];
    case "Array": case "Set": case "Map": return [type, each(value)];
    case "Object": return [type, Object.entries(value).map(each)];
    case "ArrayBuffer": return [type, toText(new Uint8Array(value))];
    case "Blob": case "File": {
      const content = {name: value.name, type: value.type, lastModified: value.lastModified};
      blobs.push(async () => content.bytes = toText(new Uint8Array(await value.arrayBuffer())));
      return [type, content];
    }
  }
  throw new Error(`has a ${type}`);
}

function decode(value) {
  if (!Array.isArray(value)) return value;
  const [type, content] = value;
  const toBuffer = text => Uint8Array.from(text, c => c.charCodeAt(0)).buffer;
  switch (type) {
    case "Undefined": return undefined;
    case "Number": case "BigInt": return globalThis[type](content);
    case "Date": return new Date(content ?? NaN);
    case "Array": return content.map(decode);
    case "Set": case "Map": return new globalThis[type](content.map(decode));
    case "Object": return Object.fromEntries(content.map(entry => entry.map(decode)));
    case "ArrayBuffer": return toBuffer(content);
    case "Blob": return new Blob([toBuffer(content.bytes)], content);
    case "File": return new File([toBuffer(content.bytes)], content.name, content);
  }
  return new globalThis[type](toBuffer(content));
}

// giveStorage runs before the page's scripts. Their requests to open a database wait for
// the earlier ones here, so they find it filled.
function giveStorage({local = {}, session = {}, databases = {}}) {
  if (window != top || origin == "null") return;
  for (const [key, value] of Object.entries(local)) localStorage.setItem(key, value);
  for (const [key, value] of Object.entries(session)) sessionStorage.setItem(key, value);
  for (const [name, text] of Object.entries(databases)) {
    const {version, stores} = JSON.parse(text);
    const request = indexedDB.open(name, version);
    request.onupgradeneeded = () => stores.forEach(store => giveStore(request.result, store));
    request.onsuccess = () => request.result.close();
  }
}

function giveStore(database, {name, keyPath, autoIncrement, indexes, records}) {
  const store = database.createObjectStore(name, {keyPath, autoIncrement});
  for (const index of indexes) store.createIndex(index.name, index.keyPath, index);
  const [keys, values] = decode(records);
  values.forEach((value, i) => store.put(value, keyPath == null ? keys[i] : undefined));
}
