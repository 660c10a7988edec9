'use client';

export type { CallStatus } from '../core/conversation.js';
export type { ChatSummary } from './chat-connection.js';
export { type ChatCall, type ChatMessage, textOf } from './chat-message.js';
export { type AgentChat, type AgentChatOptions, useAgentChat } from './use-agent-chat.js';
