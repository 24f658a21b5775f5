// Choosing a part of a chart's vertical axis: by dragging with the mouse, or with a finger once that is asked for.

const LEAST_DRAG_PX = 6;
/** A tap chooses this share of the axis on either side of it. */
const TAP_SHARE = 0.1;

/** Follow a drag that begins with `event`, and call `choose(low, high)`. Unless `isArmed`, a finger scrolls. */
export function dragRange(event, scale, isArmed, choose) {
  if (!(isArmed || event.pointerType === "mouse") || event.button !== 0 || event.target.closest("a")) return;
  const area = event.currentTarget;
  const box = area.getBoundingClientRect();
  const share = ({ clientY }) => Math.max(0, Math.min(1, (box.bottom - clientY) / box.height));
  const shares = (now) => [share(event), share(now)].sort((one, other) => one - other);
  const drag = new AbortController();

  function show(now) {
    const [low, high] = shares(now);
    area.style.setProperty("--dragged", `${100 * (1 - high)}% 0 ${100 * low}%`);
  }

  function stop() {
    drag.abort();
    area.style.removeProperty("--dragged");
  }

  function finish(now) {
    stop();
    const isTap = Math.abs(now.clientY - event.clientY) < LEAST_DRAG_PX;
    if (isTap && !isArmed) return;
    // The click that ends this is not meant for the mark under it.
    const ending = new AbortController();
    addEventListener("click", (click) => click.stopPropagation(), { capture: true, signal: ending.signal });
    for (const type of ["pointerdown", "keydown"])
      addEventListener(type, () => ending.abort(), { capture: true, signal: ending.signal });
    choose(...(isTap ? [share(now) - TAP_SHARE, share(now) + TAP_SHARE] : shares(now)).map(scale.valueAt));
  }

  addEventListener("pointermove", show, { signal: drag.signal });
  addEventListener("pointerup", finish, { signal: drag.signal });
  addEventListener("pointercancel", stop, { signal: drag.signal });
}
