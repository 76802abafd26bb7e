// The choice between the lesson, the exercise and the code.

import { byId } from "./dom";
import { change, onChange, state, VIEWS } from "./state";

onChange(() => {
  document.body.dataset.view = state.view;
});

for (const [place, view] of VIEWS.entries()) {
  const tab = byId(`${view}-tab`);
  tab.onclick = () => change({ view });
  tab.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    change({ view: VIEWS.at((place + step) % VIEWS.length) ?? view });
    byId(`${state.view}-tab`).focus();
  };
  onChange(() => {
    const isChosen = view === state.view;
    [tab.ariaSelected, tab.tabIndex] = [String(isChosen), isChosen ? 0 : -1];
    byId(`${view}-view`).hidden = !isChosen;
  });
}
