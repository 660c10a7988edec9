// The build writes this module from `browser`. As a module, it survives the bundler of a user's web framework.
export interface Bundle {
  script: string;
  style: string;
}

export declare const reportBundle: Bundle;
export declare const consoleBundle: Bundle;
