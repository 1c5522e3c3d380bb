<template>
  <nav class="ml ml-menu">
    <h1>mesa-learners</h1>
    <component v-for="entry in scene.entries" :is="entry.pages.length > 1 ? 'details' : 'div'" :key="entry.label"
      @keydown.esc="close($event).focus()" @focusout="$event.currentTarget.contains($event.relatedTarget) || ($event.currentTarget.open = false)">
      <summary v-if="entry.pages.length > 1" :aria-current="Boolean(opened(entry))">{{ (opened(entry) || entry).label }}</summary>
      <div>
        <a v-for="page in entry.pages" :key="page.path" :href="page.path" :aria-current="page.path === scene.path && 'page'"
          @mousedown.prevent @click.exact.prevent="close($event), send([page.path])">{{ page.label }}</a>
      </div>
    </component>
    <button aria-label="Dark theme" title="Dark theme" :aria-pressed="String($vuetify.theme.dark)" @click="switchTheme">
      <v-icon>mdi-brightness-4</v-icon>
    </button>
  </nav>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
  },
  mounted() {
    // Solara's page forbids pinch zoom.
    document.querySelector("meta[name=viewport]").content = "width=device-width, initial-scale=1";
    const theme = localStorage.getItem("mesa-learners.theme");
    this.$vuetify.theme.dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  },
  methods: {
    opened(entry) {
      return entry.pages.find((page) => page.path === this.scene.path);
    },
    close(event) {
      const list = event.target.closest("details");
      list?.removeAttribute("open");
      return list?.firstChild || event.target;
    },
    switchTheme() {
      this.$vuetify.theme.dark = !this.$vuetify.theme.dark;
      localStorage.setItem("mesa-learners.theme", this.$vuetify.theme.dark ? "dark" : "light");
    },
  },
};
</script>

<style id="ml-menu">
.ml-menu { flex: none; display: flex; flex-wrap: wrap; align-items: center; padding: 0 1em; background: var(--ml-card); border-bottom: 1px solid var(--ml-line); }
.ml-menu h1 { margin-right: 1.2em; font-size: 1.2em; font-weight: 500; white-space: nowrap; }
.ml.ml-menu :is(a, summary) { display: block; padding: 0 0.9em; color: var(--ml-dim); font-size: 1.05em; line-height: 2.45; white-space: nowrap; text-decoration: none; border-block: 0.18em solid transparent; cursor: pointer; }
.ml.ml-menu [aria-current] { color: var(--ml-accent); border-bottom-color: currentColor; font-weight: 500; }
.ml-menu summary::after { content: " ▾"; }
.ml-menu details { position: relative; }
.ml-menu details > div { position: absolute; z-index: 3; max-height: 80vh; overflow-y: auto; background: var(--ml-card); border: 1px solid var(--ml-line); border-radius: 0.4em; box-shadow: 0 0.2em 0.8em #0003; }
.ml.ml-menu details a { border-color: transparent; line-height: 2; }
.ml.ml-menu details a:hover { background: var(--ml-tint); }
.ml.ml.ml-menu button { margin-left: auto; border: none; background: none; }
@media (max-width: 520px) {
  .ml-menu { padding: 0 0.3em; }
  .ml-menu h1 { position: absolute; clip-path: inset(50%); }
  .ml.ml-menu :is(a, summary) { padding: 0 0.55em; font-size: 1em; }
}
</style>
