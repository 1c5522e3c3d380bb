<template>
  <nav class="ml ml-menu">
    <h1>mesa-learners</h1>
    <a v-for="page in scene.pages" :key="page.path" :href="page.path" :aria-current="page.is_open && 'page'" @click.exact.prevent="send([page.path])">{{ page.label }}</a>
  </nav>
</template>

<script>
module.exports = { computed: { scene: ({ text }) => JSON.parse(text) } };
</script>

<style id="ml-menu">
.ml-menu { flex: 1; align-self: stretch; display: flex; align-items: center; }
.ml-menu h1 { margin-right: 1.2em; font-size: 1.2em; font-weight: 500; white-space: nowrap; }
.ml.ml-menu a { align-self: stretch; display: flex; align-items: center; padding: 0 0.9em; color: var(--ml-dim); font-size: 1.05em; text-decoration: none; border-block: 0.18em solid transparent; }
.ml.ml-menu a[aria-current] { color: var(--ml-accent); border-bottom-color: currentColor; font-weight: 500; }
</style>
