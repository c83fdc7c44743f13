// Keeps the page up to date without reloading it, and fetches the pictures that are in view.
"use strict";

const REFRESH_MS = 2000;
const LONGEST_REQUEST_MS = 30000;
const RETRY_PICTURE_MS = 10000;
const LOOK_AHEAD_PX = 300;

const shown = new WeakMap(); // for a figure: the path that was last fetched, and until when it holds
let fetchingPictures = false;

// Throws with the server's reason.
async function get(path) {
  // The page's own address may hold a password, which `fetch` refuses.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(LONGEST_REQUEST_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Makes `old` like `fresh`, and touches only what differs, so that selections and pictures stay.
function merge(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.nodeName === "FIGURE") return;

  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) {
    spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = spare.get(keyOf(node))?.shift();
    if (twin) merge(twin, node);
    return twin ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, index) => {
    if (old.childNodes[index] !== node) old.insertBefore(node, old.childNodes[index] ?? null);
  });
}

function needsPicture(figure) {
  const last = shown.get(figure);
  if (last?.path === figure.dataset.picture && Date.now() < last.until) return false;
  const { top, bottom } = figure.getBoundingClientRect();
  return bottom > -LOOK_AHEAD_PX && top < innerHeight + LOOK_AHEAD_PX;
}

// What the figure shows stays until its successor is ready.
async function fill(figure) {
  const path = figure.dataset.picture;
  const image = new Image();
  try {
    image.alt = `A picture of ${figure.nextElementSibling.textContent}`;
    image.src = URL.createObjectURL(await (await get(path)).blob());
    await image.decode();
    figure.replaceChildren(image);
    shown.set(figure, { path, until: Infinity });
  } catch (error) {
    const caption = document.createElement("figcaption");
    caption.textContent = `No picture: ${error.message}`;
    figure.replaceChildren(caption);
    shown.set(figure, { path, until: Date.now() + RETRY_PICTURE_MS });
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

// One at a time, as the server draws them. That leaves connections free for `refresh`.
async function fetchPictures() {
  if (fetchingPictures) return;
  fetchingPictures = true;
  for (const figure of document.querySelectorAll("figure")) {
    if (!document.hidden && figure.isConnected && needsPicture(figure)) await fill(figure);
  }
  fetchingPictures = false;
}

async function refresh() {
  const trouble = document.getElementById("trouble");
  try {
    const text = await (await get(location.search)).text();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    merge(document.querySelector("main"), fresh.querySelector("main"));
    trouble.textContent = "";
    fetchPictures();
  } catch {
    trouble.textContent ||= `No answer since ${new Date().toLocaleTimeString()}`;
  }
}

async function keepRefreshing() {
  if (!document.hidden) await refresh();
  setTimeout(keepRefreshing, REFRESH_MS);
}

addEventListener("scroll", fetchPictures, { passive: true });
fetchPictures();
setTimeout(keepRefreshing, REFRESH_MS);
