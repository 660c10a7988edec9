import type { Principal } from '../../core/task.js';
import type { Tool } from './tool.js';

export function missingPermissions(tool: Tool, principal: Principal | undefined): string[] {
  return (tool.permissions ?? []).filter((permission) => !principal?.permissions?.includes(permission));
}

export function isPermitted(tool: Tool, principal: Principal | undefined): boolean {
  return missingPermissions(tool, principal).length === 0;
}
