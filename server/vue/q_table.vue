<template>
  <div class="ml ml-figure ml-q">
    <h2>Q-table <small>{{ scene.note }}</small></h2>
    <div class="ml-q-row ml-q-head">
      <span>neighborhood</span>
      <span v-for="action in scene.actions" :key="action" :title="action" :style="{ borderColor: 'var(--ml-' + action + ')' }">{{ action.slice(0, 4) }}.</span>
    </div>
    <div v-for="(rows, part) in [[scene.now], scene.rows]" :key="part" :class="part ? 'ml-q-rows' : 'ml-q-now'">
      <div v-for="(row, index) in rows" :key="index" class="ml-q-row">
        <span :title="row.state.join(', ')">
          <template v-if="row.state.length <= 6"><i v-for="(action, place) in row.state" :key="place" class="ml-dot" :style="{ background: 'var(--ml-' + action + ')' }"></i></template>
          <template v-else>{{ scene.actions.map((action) => row.state.filter((taken) => taken === action).length).join(" / ") }}</template>
          <small v-if="!part">now</small>
        </span>
        <span v-for="(value, action) in row.values" :key="action" :style="{ background: shade(row.heat[action]) }">{{ value }}</span>
      </div>
      <div v-if="!part" class="ml-q-row">
        <span>chance next</span>
        <span v-for="(chance, action) in scene.chances" :key="action">{{ chance }}</span>
      </div>
    </div>
  </div>
</template>

<script>
module.exports = {
  methods: {
    shade: (heat) => `rgba(${heat < 0 ? "235, 110, 50" : "60, 140, 240"}, ${0.6 * Math.abs(heat)})`,
  },
};
</script>

<style id="ml-q">
.ml-q { font-variant-numeric: tabular-nums; }
.ml-q-row { display: grid; grid-template-columns: 1.7fr 1fr 1fr 1fr; gap: 1px; margin-bottom: 1px; font-size: 0.9em; white-space: nowrap; }
.ml-q-row span + span { padding-right: 0.4em; text-align: right; }
.ml-q-row .ml-dot { margin-right: 0.15em; }
.ml-q-head { color: var(--ml-dim); }
.ml-q-head span + span { border-bottom: 0.2em solid; }
.ml-q-now { margin-bottom: 0.25em; border-bottom: 1px solid var(--ml-line); font-weight: 500; }
.ml-q-head, .ml-q-now, .ml-q-rows { overflow-y: auto; scrollbar-gutter: stable; scrollbar-width: thin; flex: none; }
.ml-q-rows { flex: 1 1 0; min-height: 6em; contain: strict; }
</style>
