// Dragging up or down a chart with the mouse, to choose a part of its vertical axis.

const LEAST_DRAG_PX = 6;

/** Follow a drag that begins with `event`. If it goes far enough, call `choose(low, high)`. */
export function dragRange(event, scale, choose) {
  if (event.pointerType !== "mouse" || event.button !== 0 || event.target.closest("a")) return;
  const area = event.currentTarget;
  const box = area.getBoundingClientRect();
  const share = ({ clientY }) => Math.max(0, Math.min(1, (box.bottom - clientY) / box.height));
  const shares = (now) => [share(event), share(now)].sort((one, other) => one - other);
  const drag = new AbortController();

  function show(now) {
    const [low, high] = shares(now);
    area.style.setProperty("--dragged", `${100 * (1 - high)}% 0 ${100 * low}%`);
  }

  function finish(now) {
    drag.abort();
    area.style.removeProperty("--dragged");
    if (Math.abs(now.clientY - event.clientY) < LEAST_DRAG_PX) return;
    // The click that ends a drag is not meant for the mark under it.
    addEventListener("click", (click) => click.stopPropagation(), {
      capture: true,
      signal: AbortSignal.timeout(0),
    });
    choose(...shares(now).map(scale.valueAt));
  }

  addEventListener("pointermove", show, { signal: drag.signal });
  addEventListener("pointerup", finish, { signal: drag.signal });
}
