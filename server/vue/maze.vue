<template>
  <figure class="ml ml-figure ml-maze" :aria-label="scene.title">
    <p v-if="scene.problem" class="ml-problem">{{ scene.problem }}</p>
    <template v-else>
      <h2>{{ scene.title }} <small>{{ scene.note }}</small></h2>
      <div class="ml-picture">
        <svg :viewBox="[-0.05, -0.05, scene.size[1] + 0.1, scene.size[0] + 0.1].join(' ')">
          <g shape-rendering="crispEdges">
            <path v-for="(cells, shade) in scene.shades" :key="shade" :d="cells" :style="{ fill: scene.color }" :fill-opacity="(0.8 * shade) / (scene.shades.length - 1)" />
            <path :d="scene.walls" class="ml-walls" />
            <rect :width="scene.size[1]" :height="scene.size[0]" />
          </g>
          <path :d="scene.stochastic" class="ml-stochastic" />
          <path :d="scene.arrows" class="ml-arrows" />
          <g v-for="(mark, index) in scene.marks" :key="index" :class="'ml-mark-' + mark.letter" :transform="at(mark.cell)">
            <circle :r="mark.letter === 'G' ? dot * 1.3 : 0.36" />
            <text transform="scale(0.05)">{{ mark.letter }}</text>
          </g>
          <circle class="ml-walker" :r="dot" :transform="at(scene.agent)" />
        </svg>
      </div>
      <ul class="ml-legend">
        <li>{{ scene.scale[0] }} <i class="ml-scale" :style="{ color: scene.color }"></i> {{ scene.scale[1] }}</li>
        <li><i class="ml-area ml-walker"></i> agent</li>
        <li>▶ best move</li>
        <li><b>~</b> moves can fail</li>
      </ul>
    </template>
  </figure>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
    dot() {
      return Math.max(0.3, Math.max(...this.scene.size) / 70);
    },
  },
  methods: {
    at: ([row, column]) => `translate(${column + 0.5} ${row + 0.5})`,
  },
};
</script>

<style id="ml-maze">
.ml-maze rect { fill: none; stroke: var(--ml-wall); stroke-width: 0.06; }
.ml-maze text { fill: var(--ml-ink); font-size: 10px; font-weight: 700; }
.ml-walls { fill: var(--ml-wall); }
.ml-arrows { fill: var(--ml-ink); opacity: 0.75; }
.ml-stochastic { fill: none; stroke: var(--ml-ink); stroke-width: 0.04; stroke-linecap: round; }
.ml-walker { fill: #ffc933; background: #ffc933; stroke: #10151c; stroke-width: 0.05; }
.ml-mark-G circle { fill: var(--ml-altruistic); }
.ml-mark-H circle { fill: var(--ml-waiting); }
.ml-mark-S circle { fill: none; }
.ml-mark-S text { transform: translate(-0.32px, -0.28px) scale(0.034); }
</style>
