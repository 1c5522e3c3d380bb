<template>
  <div class="ml ml-signals">
    <h2>
      {{ scene.title }} <small :title="scene.summary">{{ scene.type }}</small>
      <button v-if="scene.has_controls" aria-label="Close" title="Escape" @click="send(['pick', null])"><v-icon>mdi-close</v-icon></button>
    </h2>
    <ol v-if="scene.action">
      <li>Action <b><i class="ml-dot" :style="{ background: scene.color }"></i> {{ scene.action }}</b></li>
      <li v-for="signal in scene.signals" :key="signal.label">{{ signal.label }} <b>{{ signal.value }}</b></li>
    </ol>
    <p v-else class="ml-hint">It has not acted yet. Take a step to see its signals.</p>
    <select v-if="scene.has_controls" :key="String(scene.actions)" aria-label="Force its next action" @change="force($event.target)">
      <option value="" hidden>Force its next action…</option>
      <option v-for="(action, number) in scene.actions" :key="action" :value="number">{{ action }}</option>
    </select>
  </div>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
  },
  watch: {
    "scene.title": "comeIntoView",
  },
  mounted() {
    this.comeIntoView();
    document.addEventListener("keydown", this.press);
  },
  destroyed() {
    document.removeEventListener("keydown", this.press);
  },
  methods: {
    force(list) {
      this.send(["force", Number(list.value)]);
      list.value = "";
    },
    comeIntoView() {
      if (!this.scene.has_controls) return;
      requestAnimationFrame(() => {
        const card = this.$el.closest(".ml-inspector");
        card?.closest(".ml-side").scrollTo(0, 0);
        // On a small screen the card covers the lower half, so the agents move to the upper.
        if (card && getComputedStyle(card).position === "fixed") document.querySelector(".ml-population").scrollIntoView();
      });
    },
    press(event) {
      const hasOwnUse = event.target.closest("input:not([type]), nav");
      if (event.key === "Escape" && this.scene.has_controls && !hasOwnUse) this.send(["pick", null]);
    },
  },
};
</script>

<style id="ml-signals">
.ml.ml-signals button { float: right; height: 1.5em; padding: 0; border: none; }
.ml.ml-signals ol { margin: 0.2em 0 0; padding: 0; list-style: none; counter-reset: signal; }
.ml-signals li { display: flex; gap: 0.5em; align-items: baseline; line-height: 1.55; border-top: 1px solid var(--ml-grid); }
.ml-signals li::before { counter-increment: signal; content: counter(signal); color: var(--ml-dim); font-size: 0.85em; }
.ml-signals li b { margin-left: auto; white-space: pre; font-variant-numeric: tabular-nums; }
.ml.ml-signals select { width: 100%; height: 1.7em; }
</style>
