# yaml-language-server: $schema=./rollcall.schema.json
# Every key is in docs/configuration.md. Check this file with `rollcall validate rollcall.yaml`.

github:
  url: https://github.com/acme # your organisation
cluster: ci # an existing EKS cluster

pools:
  linux: # runs-on: linux
    minRunners: 2 # idle spares, on top of what jobs need
    maxRunners: 100
    failureLimit: 5 # faults that pause the pool; -1 for no limit. Interruptions never count.
    failureWindow: 15m # how long a fault stands
    rerunInterrupted: true # re-run jobs that lose their runner. Keep deployments out with { except: [deploy.yml] }
    template: # a Kubernetes pod template
      spec:
        nodeSelector:
          karpenter.sh/capacity-type: spot
        containers:
          - name: runner
            resources:
              requests: { cpu: "1", memory: 2Gi }
    fallback: # when spot has no capacity or keeps being taken back, and for re-runs
      template: # a patch to the template above
        spec:
          nodeSelector:
            karpenter.sh/capacity-type: on-demand
