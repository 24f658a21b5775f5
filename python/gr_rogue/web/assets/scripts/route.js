// The operator's place lives in the address after "#", so that Back works and a view can be linked to.

export function route() {
  const [, name = "overview", query] = location.hash.match(/^#\/(\w+)\??(.*)/s) ?? [];
  return { name, query: new URLSearchParams(query) };
}

export const link = (name, query) => `#/${name}${query ? `?${new URLSearchParams(query)}` : ""}`;
export const membersLink = (family) => link("emitters", { family });
export const emitterLink = (id) => link("emitter", { id });
