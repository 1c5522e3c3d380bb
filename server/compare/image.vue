<template>
  <figure class="ml ml-figure ml-image" :aria-label="scene.title">
    <div class="ml-picture"><img :src="scene.source" :alt="scene.title + '. The tables below give the same.'" /></div>
  </figure>
</template>

<script>
module.exports = { computed: { scene: ({ text }) => JSON.parse(text) } };
</script>

<style id="ml-image">
.ml-image .ml-picture { min-height: 27em; }
.ml-image img { width: 100%; height: 100%; object-fit: contain; background: #fff; }
</style>
