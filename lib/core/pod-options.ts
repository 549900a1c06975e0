/** What is added to a pool's template when a pod is made, as the user asked for it. */
export interface PodOptions {
  containerMode?: "dind" | "kubernetes" | "kubernetes-novolume";
}
