"use strict";
const $ = (id) => document.getElementById(id);
const form = $("form");

function showTask() {
  const verifying = form.elements.task.value === "verify";
  $("known").hidden = !verifying;
  $("questioned").querySelector("label").textContent = verifying ? "Questioned text" : "Document";
}

function chosen(side) {
  const text = $(side).querySelector("textarea").value;
  const files = [...$(side).querySelector("input").files];
  return text.trim() ? [...files, new File([text], `pasted ${side} text.txt`)] : files;
}

function encode(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, base64: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`Cannot read ${file.name}.`));
    reader.readAsDataURL(file);
  });
}

async function ask() {
  const task = form.elements.task.value;
  const questioned = chosen("questioned");
  const known = task === "verify" ? chosen("known") : [];
  if (questioned.length !== 1) throw new Error("Give one text to examine: pasted, or as a file.");
  if (task === "verify" && !known.length) throw new Error("Give at least one known text.");
  const megabytes = Number(form.dataset.megabytes);
  if ([...known, ...questioned].reduce((sum, file) => sum + file.size, 0) > megabytes * 2 ** 20) {
    throw new Error(`The files are over ${megabytes} MB together. Save them without pictures.`);
  }
  const file = await encode(questioned[0]);
  const body = known.length
    ? { known: await Promise.all(known.map(encode)), questioned: file }
    : { document: file };
  const headers = { "Content-Type": "application/json" };
  if ($("token")) headers.Authorization = `Bearer ${$("token").value.trim()}`;
  const reply = await fetch(`v1/${task}/report`, {
    method: "POST",
    headers,
    body: JSON.stringify({ ...body, operating_point: $("point").value }),
  });
  if (reply.status === 401) throw new Error("The token is missing or wrong.");
  if (!reply.ok) {
    const problem = await reply.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The service failed, with status ${reply.status}.`);
  }
  return reply.text();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  $("result").hidden = $("problem").hidden = true;
  $("go").disabled = true;
  $("status").textContent = "Reading…";
  try {
    const report = await ask();
    URL.revokeObjectURL($("save").href);
    $("save").href = URL.createObjectURL(new Blob([report], { type: "text/html" }));
    $("report").srcdoc = report;
    $("result").hidden = false;
    $("result").scrollIntoView();
  } catch (error) {
    $("problem").textContent = error.message;
    $("problem").hidden = false;
  } finally {
    $("go").disabled = false;
    $("status").textContent = "";
  }
});

// A file that misses its box must not make the browser leave the page.
window.addEventListener("dragover", (event) => event.preventDefault());
window.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const box = event.target.closest(".box") ?? $("questioned");
  box.querySelector("input").files = event.dataTransfer.files;
});
for (const box of document.querySelectorAll(".box")) {
  box.querySelector("button").addEventListener("click", () => {
    box.querySelector("input").value = box.querySelector("textarea").value = "";
  });
}
form.addEventListener("change", showTask);
showTask();
