<template>
  <div class="ml ml-heading">
    <h2>{{ scene.title }} <small>{{ scene.note }}</small></h2>
    <select aria-label="Measure" :value="scene.measure" @change="send([$event.target.value])">
      <option v-for="measure in scene.measures" :key="measure" :value="measure">{{ measure.replaceAll("_", " ") }}</option>
    </select>
  </div>
</template>

<script>
module.exports = { computed: { scene: ({ text }) => JSON.parse(text) } };
</script>

<style id="ml-heading">
.ml-heading { flex: 1 1 18em; display: flex; gap: 0.4em; align-items: center; margin-right: 0.8em; }
.ml.ml-heading h2 { flex: 1; font-size: 1.2em; line-height: 1.1; }
</style>
