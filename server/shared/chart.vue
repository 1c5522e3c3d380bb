<template>
  <figure class="ml ml-figure ml-chart" :class="{ 'ml-has-levels': scene.levels.length }" :aria-label="scene.title">
    <figcaption>
      <h2>{{ scene.title }} <small>{{ scene.note }}</small></h2>
      <ul class="ml-legend">
        <li v-for="(entry, index) in scene.legend" :key="index">
          <i :class="['ml-' + entry.style, 'ml-' + entry.dashes]" :style="{ background: entry.color }"></i>
          {{ entry.label }}{{ entry.value && ":" }} <b>{{ entry.value }}</b>
        </li>
      </ul>
    </figcaption>
    <div class="ml-plot" :style="{ marginLeft: margin + 'em' }">
      <div v-for="(tick, index) in scene.y_ticks" :key="'y' + index" class="ml-y-tick" :style="{ top: tick.at + '%' }">
        <span>{{ tick.label }}</span>
      </div>
      <span v-for="(tick, index) in scene.x_ticks" :key="'x' + index" class="ml-x-tick" :class="{ 'ml-odd': index % 2 && scene.x_ticks.length > 3 }" :style="{ left: tick.at + '%' }">{{ tick.label }}</span>
      <span class="ml-x-label">{{ scene.x_label }}</span>
      <div v-for="(mark, index) in scene.marks" :key="'m' + index" class="ml-mark" :style="{ left: mark.at + '%' }"><span>{{ mark.label }}</span></div>
      <svg viewBox="0 0 1000 1000" preserveAspectRatio="none">
        <polyline v-for="(path, index) in scene.paths" :key="index" :class="['ml-' + path.kind, 'ml-' + path.dashes]" :points="path.points" :style="{ color: path.color }" />
      </svg>
      <i v-for="(head, index) in scene.heads" :key="'h' + index" class="ml-head" :style="{ left: head.x + '%', top: head.y + '%', background: head.color }"></i>
      <span v-for="level in scene.levels" :key="level.label" class="ml-level-name" :style="{ top: level.at + '%' }">{{ level.label }}</span>
    </div>
  </figure>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
    margin: ({ scene }) => Math.max(2.5, ...scene.y_ticks.map((tick) => 0.45 * tick.label.length)),
  },
};
</script>

<style id="ml-chart">
.ml-chart { min-height: 8em; contain: size layout; }
.ml-chart figcaption { display: flex; flex-wrap: wrap; gap: 0 1em; justify-content: space-between; align-items: baseline; }
.ml-chart .ml-legend b:not(:empty) { display: inline-block; min-width: 2.3em; }
.ml-plot { flex: 1; position: relative; margin: 0.9em 1em 2.2em; container-type: size; font-variant-numeric: tabular-nums; }
.ml-has-levels .ml-plot { margin-right: 5.8em; }
.ml-plot > * { position: absolute; }
.ml-plot span { font-size: 0.82em; line-height: 1.2; color: var(--ml-dim); white-space: pre; }
.ml-plot svg { inset: 0; width: 100%; height: 100%; overflow: hidden; }
.ml-plot polyline { fill: none; stroke: currentColor; stroke-width: 0.16em; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
.ml-plot .ml-level { stroke-width: 0.09em; stroke-dasharray: 5 4; }
.ml-plot .ml-dashed { stroke-dasharray: 7 4; }
.ml-plot .ml-dotted { stroke-dasharray: 2 3; }
.ml-plot .ml-dashdot { stroke-dasharray: 8 3 2 3; }
.ml-legend .ml-dashed { mask: linear-gradient(90deg, #000 40%, #0000 0 60%, #000 0); }
.ml-legend .ml-dotted { mask: repeating-linear-gradient(90deg, #000 0 20%, #0000 0 40%); }
.ml-legend .ml-dashdot { mask: linear-gradient(90deg, #000 60%, #0000 0 80%, #000 0); }
.ml-plot .ml-plain { stroke-width: 0.12em; }
.theme--dark .ml-chart :is(.ml-plain, .ml-band) { filter: brightness(1.4); }
.ml-plot .ml-earlier { stroke-width: 0.12em; }
.ml-plot .ml-area, .ml-plot .ml-band { fill: currentColor; stroke: none; }
.ml-plot .ml-band { opacity: 0.2; }
.ml-y-tick { left: 0; right: 0; border-top: 1px solid var(--ml-grid); }
.ml-y-tick span { position: absolute; right: 100%; padding-right: 0.5em; transform: translateY(-55%); }
.ml-x-tick { top: 100%; padding-top: 0.25em; transform: translateX(-50%); }
@container (max-width: 15em) { .ml-odd { display: none; } }
.ml-x-label { top: 100%; left: 50%; padding-top: 1.45em; transform: translateX(-50%); }
.ml-mark { top: 0; bottom: 0; border-left: 1px dotted var(--ml-dim); }
.ml-mark span { position: absolute; bottom: 100%; line-height: 1; transform: translateX(-50%); }
.ml-head { width: 0.6em; height: 0.6em; margin: -0.3em; border-radius: 50%; }
.ml-level-name { left: 100%; padding-left: 0.7em; transform: translateY(-50%); }
</style>
