<template>
  <div class="ml ml-figure ml-q" :style="{ '--actions': scene.actions.length }">
    <h2>Table <small>{{ scene.note }}</small></h2>
    <small>{{ scene.key }}</small>
    <div class="ml-q-row ml-q-head">
      <span>state</span>
      <span v-for="(action, place) in scene.actions" :key="action" :title="action" :style="{ borderColor: scene.colors[place] }">{{ hasRoom ? action : "" }}</span>
    </div>
    <div v-for="(rows, part) in [[scene.now], inView]" :key="part" :class="part ? 'ml-q-rows' : 'ml-q-now'" @scroll="scrolled($event.target)">
      <div :style="part ? { '--above': first, '--rows': scene.rows.length } : {}">
        <div v-for="(row, index) in rows" :key="index" class="ml-q-row">
          <span :title="row.title">
            <template v-for="([action, count], place) in row.dots">{{ count }}<i :key="place" class="ml-dot" :style="{ background: scene.colors[action] }"></i></template>
            {{ row.dots.length ? "" : row.title }}
            <small v-if="!part">now</small>
          </span>
          <span v-for="(value, action) in row.values" :key="action" :title="`${scene.actions[action]}: ${shown(value)}`"
            :style="{ background: shade(value, row.values) }">{{ hasRoom ? shown(value) : "" }}</span>
        </div>
      </div>
      <div v-if="!part && scene.chances.length" class="ml-q-row">
        <span>chance next</span>
        <span v-for="(chance, action) in scene.chances" :key="action" :title="`${scene.actions[action]}: ${chance}`"
          :style="{ background: hasRoom ? '' : `rgba(60, 140, 240, ${chance})` }">{{ hasRoom ? chance : "" }}</span>
      </div>
    </div>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ first: 0, fit: 16 }),
  computed: {
    scene: ({ text }) => JSON.parse(text),
    hasRoom: ({ scene }) => scene.actions.length <= 4,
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
      if (value === null) return "–"; // The state does not allow the action.
      return (Math.abs(value) < 1e4 ? value.toFixed(this.scene.digits) : value.toExponential(0)).replace("-", "−");
    },
    shade(value, values) {
      if (value === null) return "";
      const row = values.filter((each) => each !== null);
      // Where there is no room for numbers, the shades rank the actions within each state.
      if (!this.hasRoom) return `rgba(60, 140, 240, ${(value - Math.min(...row)) / (Math.max(...row) - Math.min(...row) || 1)})`;
      return `rgba(${value < 0 ? "235, 110, 50" : "60, 140, 240"}, ${(0.6 * Math.abs(value)) / this.scene.largest})`;
    },
  },
};
</script>

<style id="ml-q">
.ml-q { font-variant-numeric: tabular-nums; }
.ml-q-row { display: flex; height: 1.45em; white-space: nowrap; }
.ml-q-row > span { flex: 0 0 calc(62% / var(--actions)); min-width: 0; overflow: hidden; font-size: 0.9em; line-height: 1.55; }
.ml-q-row > span:first-child { flex-basis: 38%; }
.ml-q-row span + span { padding-right: 0.2em; text-overflow: ellipsis; text-align: right; border: solid var(--ml-card); border-width: 0 0 1px 1px; }
.ml-q-row .ml-dot { margin: 0 0.1em; }
.ml-q-head { color: var(--ml-dim); }
.ml-q-head span + span { border-width: 0 0 0.2em; }
.ml-q-now { margin-bottom: 0.25em; border-bottom: 1px solid var(--ml-line); font-weight: 500; }
.ml-q-head, .ml-q-now { flex: none; overflow: hidden; scrollbar-gutter: stable; scrollbar-width: thin; }
.ml-q-rows { flex: 1 1 0; min-height: 6em; overflow-y: scroll; overflow-anchor: none; scrollbar-gutter: stable; scrollbar-width: thin; contain: strict; }
.ml-q-rows > div { height: calc(var(--rows) * 1.45em); padding-top: calc(var(--above) * 1.45em); }
</style>
