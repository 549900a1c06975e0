/** A configuration with every option on that adds to the stack. An existing table or secret would only take away. */
export const HARDENED = {
  github: { url: "https://github.com/acme" },
  cluster: "unused",
  clusters: {
    alias: { name: "ci" },
    west: { name: "builds", region: "us-west-2" },
    partner: { name: "theirs", region: "eu-west-1", roleArn: "arn:aws:iam::222222222222:role/rollcall" },
    draining: {},
  },
  proxy: { https: "http://proxy.example.com:3128" },
  aws: {
    webhook: { via: "api-gateway", sourceArn: "arn:aws:execute-api:us-east-1:111111111111:abc123/*" },
    vpc: { subnetIds: ["subnet-0a1b2c3d", "subnet-1a1b2c3d"], securityGroupIds: ["sg-0a1b2c3d"] },
    kmsKeyArn: "arn:aws:kms:us-east-1:111111111111:key/11111111-2222-3333-4444-555555555555",
    permissionsBoundaryArn: "arn:aws:iam::111111111111:policy/boundary",
    tags: { team: "platform" },
    logRetentionDays: 365,
  },
  pools: {
    linux: { cluster: "ci" },
    arm: { cluster: "alias" },
    west: { cluster: "west" },
    partner: { cluster: "partner" },
  },
};
