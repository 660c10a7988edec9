import { ToolError } from '../../core/errors.js';

export function permanentError(message: string): ToolError {
  return new ToolError(message, { retryable: false });
}
