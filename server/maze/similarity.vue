<template>
  <figure class="ml ml-figure ml-similarity" aria-label="Similarity of users">
    <p v-if="scene.problem" class="ml-problem">{{ scene.problem }}</p>
    <template v-else>
      <h2>Similarity of users <small v-if="scene.rehearsed !== null">rehearsing {{ scene.rehearsed + 1 }}</small></h2>
      <div class="ml-picture">
        <svg :viewBox="[-unit, -unit, scene.n_users + 8.5 * unit, scene.n_users + 1.1 * unit].join(' ')">
          <rect :width="scene.n_users" :height="scene.n_users" class="ml-unmet" />
          <path v-for="(cells, shade) in scene.shades" :key="shade" :d="cells" :fill-opacity="0.12 + (0.88 * shade) / (scene.shades.length - 1)" />
          <rect :y="scene.user" :width="scene.n_users" height="1" class="ml-current" />
          <template v-for="user in named">
            <text :key="'row' + user" :transform="at(-0.55 * unit, user - 0.5)">{{ user }}</text>
            <text :key="'column' + user" :transform="at(user - 0.5, -0.5 * unit)">{{ user }}</text>
          </template>
          <text :transform="at(scene.n_users + 4 * unit, -0.5 * unit)">{{ heading }}</text>
          <g v-for="(members, kind) in scene.kinds" :key="'kind' + kind" class="ml-kind" :transform="`translate(${column(kind)} 0)`">
            <title>Found alike: users {{ members.map((user) => user + 1).join(", ") }}</title>
            <path :d="`M0 ${Math.min(...members) + 0.5}V${Math.max(...members) + 0.5}`" />
            <circle v-for="user in members" :key="user" :cy="user + 0.5" r="0.45" />
          </g>
          <g v-for="bar in scene.rehearsals" :key="bar.user" :class="{ 'ml-picked': bar.user === scene.rehearsed }">
            <rect class="ml-bar" :x="scene.n_users + unit" :y="bar.user + 0.15" :width="bar.share * 4 * unit" height="0.7" />
            <text v-if="unit < 1.5" :transform="at(scene.n_users + 6.3 * unit, bar.user + 0.5)">{{ bar.count }}</text>
          </g>
        </svg>
      </div>
      <ul class="ml-legend">
        <li>{{ scene.scale[0] }} <i class="ml-scale"></i> {{ scene.scale[1] }}</li>
        <li>▭ current user</li>
      </ul>
    </template>
  </figure>
</template>

<script>
module.exports = {
  computed: {
    scene: ({ text }) => JSON.parse(text),
    unit() {
      return this.scene.n_users / 10;
    },
    heading({ scene }) {
      if (scene.kinds) return scene.kinds.length ? "found alike" : "none alike yet";
      return scene.rehearsals.length ? "times rehearsed" : "none rehearsed";
    },
    named() {
      const users = Array.from({ length: this.scene.n_users }, (_, index) => index + 1);
      return users.filter((user) => this.unit < 1.5 || user % 5 === 0);
    },
  },
  methods: {
    column(kind) {
      return this.scene.n_users + this.unit * (1 + (6 * (kind + 0.5)) / this.scene.kinds.length);
    },
    at(x, y) {
      return `translate(${x} ${y}) scale(${this.unit * 0.075})`;
    },
  },
};
</script>

<style id="ml-similarity">
.ml-similarity path { fill: var(--ml-alpha); shape-rendering: crispEdges; }
.ml-similarity .ml-scale { color: var(--ml-alpha); }
.ml-similarity text { fill: var(--ml-dim); font-size: 10px; }
.ml-kind { fill: var(--ml-accent); }
.ml-kind path { stroke: var(--ml-line); vector-effect: non-scaling-stroke; }
.ml-unmet { fill: var(--ml-grid); }
.ml-current { fill: none; stroke: var(--ml-ink); stroke-width: 1.5px; vector-effect: non-scaling-stroke; }
.ml-bar { fill: var(--ml-waiting); }
.ml-picked .ml-bar { fill: var(--ml-accent); }
</style>
