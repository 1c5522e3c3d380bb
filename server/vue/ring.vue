<template>
  <div class="ml ml-figure ml-ring">
    <p v-if="scene.problem" class="ml-problem">{{ scene.problem }}</p>
    <template v-else>
      <h2>The commons <small>click an agent</small></h2>
      <div class="ml-picture">
        <svg viewBox="-100 -100 200 200">
          <circle r="80" class="ml-track" />
          <circle r="44" class="ml-basin" />
          <path :d="water" class="ml-water" />
          <line v-for="agent in neighbors" :key="'to' + agent.id" :x1="chosen.x" :y1="chosen.y" :x2="agent.x" :y2="agent.y" />
          <text y="-8" class="ml-total" :font-size="Math.min(26, 140 / scene.total.length)">{{ scene.total }}</text>
          <text y="12" class="ml-caption">total reward</text>
          <text y="23" class="ml-caption" opacity="0.7">{{ scene.note }}</text>
          <g v-for="(agent, place) in scene.agents" :key="place" class="ml-agent" :class="agent.role && 'ml-' + agent.role"
            :transform="'translate(' + agent.x + ' ' + agent.y + ')'" :data-action="agent.action"
            role="button" tabindex="0" :aria-label="'Agent ' + agent.id" @click="send([place])" @keydown.enter="send([place])">
            <title>Agent {{ agent.id }}, {{ agent.type }}</title>
            <circle class="ml-halo" :r="scene.radius * 1.25" />
            <circle :r="scene.radius" :style="{ fill: 'var(--ml-' + agent.action + ')' }" />
            <text v-if="scene.radius > 6" :font-size="scene.radius * (scene.shows_types ? 0.56 : 0.9)">{{ scene.shows_types ? agent.type.slice(0, 7) : agent.id }}</text>
          </g>
        </svg>
      </div>
      <ul class="ml-legend">
        <li v-for="action in scene.actions" :key="action"><i class="ml-area" :style="{ background: 'var(--ml-' + action + ')' }"></i> {{ action }}</li>
      </ul>
    </template>
  </div>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
    chosen() {
      return this.scene.agents.find((agent) => agent.role === "chosen");
    },
    neighbors() {
      return this.scene.agents.filter((agent) => agent.role === "neighbor");
    },
    water() {
      const y = 44 - 87.9 * this.scene.fullness;
      const x = Math.sqrt(44 * 44 - y * y);
      return `M ${-x} ${y} A 44 44 0 ${Number(y < 0)} 0 ${x} ${y} Z`;
    },
  },
};
</script>

<style id="ml-ring">
.ml-ring line { stroke: var(--ml-ink); stroke-width: 1; }
.ml-track { fill: none; stroke: var(--ml-line); }
.ml-basin { fill: var(--ml-grid); }
.ml-water { fill: var(--ml-accent); opacity: 0.3; }
.ml-total { fill: var(--ml-ink); font-weight: 500; }
.ml-caption { fill: var(--ml-ink); font-size: 9px; }
.ml-agent { cursor: pointer; outline: none; }
.ml-agent text { fill: #10151c; font-weight: 500; }
.ml-halo { fill: var(--ml-card); stroke-width: 1; }
.ml-agent:hover .ml-halo, .ml-agent:focus-visible .ml-halo { stroke: var(--ml-accent); }
.ml-agent.ml-neighbor .ml-halo, .ml-agent.ml-chosen .ml-halo { stroke: var(--ml-ink); }
.ml-chosen .ml-halo { stroke-width: 2.5; }
</style>
