<template>
  <div class="ml ml-stories">
    <button v-for="(story, index) in scene.stories" :key="index" :aria-pressed="String(story.chosen)" @click="send(['tell', index])">
      <v-icon>mdi-play-circle</v-icon>
      <span><b>{{ index + 1 }}. {{ story.title }}</b><small>{{ story.caption }}</small></span>
    </button>
  </div>
</template>

<script>
module.exports = { computed: { scene: ({ text }) => JSON.parse(text) } };
</script>

<style id="ml-stories">
.ml-stories { display: flex; flex-wrap: wrap; gap: var(--ml-gap); }
.ml.ml-stories button { flex: 1 1 10.5em; height: auto; padding: 0.4em; gap: 0.35em; justify-content: start; border-radius: 0.6em; text-align: left; }
.ml.ml.ml-stories button .v-icon { font-size: 1.7em; color: var(--ml-accent); }
.ml-stories small { display: block; margin-top: 0.2em; line-height: 1.2; }
.ml-stories b { display: block; font-weight: 500; }
</style>
