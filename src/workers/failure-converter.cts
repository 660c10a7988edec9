// Temporal keeps a failure's message and stack away from payload codecs, unless a converter makes a payload of them.
// It loads this file with `require`, in the worker and in the sandbox. Its default converter reads such failures.
import common = require('@temporalio/common');

export = { failureConverter: new common.DefaultFailureConverter({ encodeCommonAttributes: true }) };
