// One test for each message that scripts/stage_promptfoo.py took from the labelled set.
const { scenes } = require(process.env.DESK_SCENES);

module.exports = () =>
  Object.entries(scenes).map(([id, { message, proposals }]) => ({
    description: message,
    vars: { id, proposals },
  }));
