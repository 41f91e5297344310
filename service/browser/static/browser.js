// The pages work without this. It keeps progress and the threshold fresh without a reload.

async function follow(form) {
  let cancelling = false;
  form.addEventListener("submit", () => (cancelling = true));
  for (;;) {
    try {
      const response = await fetch(`${form.dataset.follow}?wait=0.5`);
      if (response.status === 401 || response.status === 404) return location.reload();
      const job = await response.json();
      if (cancelling) return; // The form is loading the page already.
      if (job.finished_at) return location.reload();
      form.querySelector("progress").value = job.progress.done;
      document.getElementById("stage").textContent = job.progress.stage;
      const status = document.getElementById("status");
      status.textContent = job.status;
      status.className = `status ${job.status}`;
    } catch {
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

function moveThreshold(form) {
  const slider = form.querySelector("[type=range]");
  const number = form.elements.threshold;
  let latest;

  async function show() {
    const url = (latest = `?${new URLSearchParams({ threshold: number.value })}`);
    const response = await fetch(url).catch(() => null);
    const text = await response?.text();
    if (url !== latest) return;
    if (!response?.ok || response.redirected) return form.submit();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    for (const part of document.querySelectorAll("[data-follows-threshold]")) {
      const next = fresh.getElementById(part.id);
      const picture = part.querySelector("img");
      // The old picture stays until the new one has loaded, so that the page does not jump.
      if (picture) {
        picture.src = next.querySelector("img").getAttribute("src");
        part.querySelector("figcaption").replaceWith(next.querySelector("figcaption"));
      } else part.replaceWith(next);
    }
    history.replaceState(null, "", url);
  }

  slider.addEventListener("input", () => (number.value = slider.value));
  slider.addEventListener("change", show);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    slider.value = number.value;
    show();
  });
}

document.querySelectorAll("[data-follow]").forEach(follow);
document.querySelectorAll("#threshold").forEach(moveThreshold);
