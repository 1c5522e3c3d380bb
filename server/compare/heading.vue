<template>
  <div class="ml ml-heading">
    <h2>{{ scene.title }} <small>{{ scene.note }}</small></h2>
    <ml-control v-if="scene.studies.length > 1" key="study" aria-label="Study" :value="scene.study" :options="scene.studies" @submit="send(['show_study', $event])" />
    <ml-control v-if="scene.measures.length > 1" key="measure" aria-label="Measure" :value="scene.measure" :options="scene.measures" @submit="send(['show_measure', $event])" />
  </div>
</template>

<script>
module.exports = { computed: { scene: ({ text }) => JSON.parse(text) } };
</script>

<style id="ml-heading">
.ml-heading { flex: 1 1 24em; display: flex; flex-wrap: wrap; gap: 0.4em; align-items: center; margin-right: 0.8em; }
.ml.ml-heading h2 { flex: 1 1 14em; font-size: 1.2em; line-height: 1.1; }
.ml-heading select { max-width: 12em; }
</style>
