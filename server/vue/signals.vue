<template>
  <div class="ml ml-signals">
    <h2>
      {{ scene.title }} <small :title="scene.summary">{{ scene.type }}</small>
      <button v-if="scene.closes" aria-label="Close" @click="send([null])"><v-icon>mdi-close</v-icon></button>
    </h2>
    <ol v-if="scene.action">
      <li>Action <b><i class="ml-dot" :style="{ background: 'var(--ml-' + scene.action + ')' }"></i> {{ scene.action }}</b></li>
      <li v-for="signal in scene.signals" :key="signal.label">{{ signal.label }} <b>{{ signal.value }}</b></li>
    </ol>
    <p v-else class="ml-hint">It has not acted yet. Take a step to see its signals.</p>
  </div>
</template>

<script>
module.exports = { computed: { scene: ({ text }) => JSON.parse(text) } };
</script>

<style id="ml-signals">
.ml.ml-signals button { float: right; height: 1.5em; padding: 0; border: none; }
.ml.ml-signals ol { margin: 0.2em 0 0; padding: 0; list-style: none; counter-reset: signal; }
.ml-signals li { display: flex; gap: 0.5em; align-items: baseline; line-height: 1.55; border-top: 1px solid var(--ml-grid); }
.ml-signals li::before { counter-increment: signal; content: counter(signal); color: var(--ml-dim); font-size: 0.85em; }
.ml-signals li b { margin-left: auto; white-space: pre; font-variant-numeric: tabular-nums; }
</style>
