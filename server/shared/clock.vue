<!-- Asks for the next frame once the last has come, so frames never queue up. -->
<template>
  <span hidden></span>
</template>

<script>
module.exports = {
  props: { frame: Number, wait: Number },
  watch: {
    frame: "schedule",
  },
  mounted() {
    this.asked = 0;
    this.schedule();
  },
  destroyed() {
    clearTimeout(this.timer);
  },
  methods: {
    schedule() {
      clearTimeout(this.timer);
      // Asking before this frame is painted lets the server make the next one meanwhile.
      const delay = this.asked + this.wait - performance.now();
      if (document.hidden) requestAnimationFrame(this.ask); // It waits for the tab to be shown.
      else if (delay > 0) this.timer = setTimeout(this.ask, delay);
      else this.ask();
    },
    ask() {
      clearTimeout(this.timer);
      this.asked = performance.now();
      // Requests that wait for the connection would delay Solara's own, and it would give up.
      if (this.$root.connectionStatus === "connected") this.$emit("tick", this.frame);
      // A request is lost if the connection is cut. The server answers each frame only once.
      this.timer = setTimeout(this.schedule, 1500);
    },
  },
};
</script>
