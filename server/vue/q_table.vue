<template>
  <div class="ml ml-figure ml-q">
    <h2>Q-table <small>{{ scene.note }}</small></h2>
    <div class="ml-q-row ml-q-head">
      <span>neighborhood</span>
      <span v-for="action in scene.actions" :key="action" :title="action" :style="{ borderColor: 'var(--ml-' + action + ')' }">{{ action.slice(0, 4) }}.</span>
    </div>
    <div v-for="(rows, part) in [[scene.now], inView]" :key="part" :class="part ? 'ml-q-rows' : 'ml-q-now'" @scroll="scrolled($event.target)">
      <div :style="part ? { '--above': first, '--rows': scene.rows.length } : {}">
        <div v-for="([state, values], index) in rows" :key="index" class="ml-q-row">
          <span :title="state.join(', ')">
            <template v-if="state.length <= 6"><i v-for="(action, place) in state" :key="place" class="ml-dot" :style="{ background: 'var(--ml-' + action + ')' }"></i></template>
            <template v-else>{{ scene.actions.map((action) => state.filter((taken) => taken === action).length).join(" / ") }}</template>
            <small v-if="!part">now</small>
          </span>
          <span v-for="(value, action) in values" :key="action" :style="{ background: shade(value) }">{{ shown(value) }}</span>
        </div>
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
  data: () => ({ first: 0, fit: 16 }),
  computed: {
    scene: ({ text }) => JSON.parse(text),
    // Laying out every row would halve the frame rate.
    inView() {
      return this.scene.rows.slice(this.first, this.first + this.fit);
    },
  },
  mounted() {
    const list = this.$el.querySelector(".ml-q-rows");
    new ResizeObserver(() => this.scrolled(list)).observe(list);
  },
  methods: {
    scrolled(list) {
      const height = list.firstChild.offsetHeight / this.scene.rows.length || 1;
      this.first = Math.floor(list.scrollTop / height);
      this.fit = Math.ceil(list.clientHeight / height) + 1;
    },
    shown(value) {
      return (Math.abs(value) < 1e4 ? value.toFixed(this.scene.digits) : value.toExponential(0)).replace("-", "−");
    },
    shade(value) {
      return `rgba(${value < 0 ? "235, 110, 50" : "60, 140, 240"}, ${(0.6 * Math.abs(value)) / this.scene.largest})`;
    },
  },
};
</script>

<style id="ml-q">
.ml-q { font-variant-numeric: tabular-nums; }
.ml-q-row { display: flex; height: 1.45em; white-space: nowrap; }
.ml-q-row > span { flex: 0 0 20%; font-size: 0.9em; line-height: 1.55; }
.ml-q-row > span:first-child { flex-basis: 40%; }
.ml-q-row span + span { padding-right: 0.4em; text-align: right; border: solid var(--ml-card); border-width: 0 0 1px 1px; }
.ml-q-row .ml-dot { margin-right: 0.15em; }
.ml-q-head { color: var(--ml-dim); }
.ml-q-head span + span { border-width: 0 0 0.2em; }
.ml-q-now { margin-bottom: 0.25em; border-bottom: 1px solid var(--ml-line); font-weight: 500; }
.ml-q-head, .ml-q-now { flex: none; overflow: hidden; scrollbar-gutter: stable; scrollbar-width: thin; }
.ml-q-rows { flex: 1 1 0; min-height: 6em; overflow-y: scroll; overflow-anchor: none; scrollbar-width: thin; contain: strict; }
.ml-q-rows > div { height: calc(var(--rows) * 1.45em); padding-top: calc(var(--above) * 1.45em); }
</style>
